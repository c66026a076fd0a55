"""Every command and public function, cold and warm, at its usual size and at ten times that."""
