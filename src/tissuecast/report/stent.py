"""The pages of a stent's simulation, forecast and comparison, each as self-contained HTML."""

from tissuecast.report import stent_charts as charts
from tissuecast.report import stent_comparison_charts as comparison_charts
from tissuecast.report import stent_words as words
from tissuecast.report.page import render
from tissuecast.report.stent_film import film
from tissuecast.stent.comparison import Comparison
from tissuecast.stent.results import Forecast
from tissuecast.stent.simulation import Simulation


def simulation_page(simulation: Simulation) -> str:
    return render(
        "stent_simulation.html",
        title=simulation.case.name,
        simulation=simulation,
        summary=simulation.to_dict(),
        film=film(simulation),
        words=words,
        charts=charts,
    )


def forecast_page(forecast: Forecast) -> str:
    summary = forecast.to_dict()
    return render(
        "stent_forecast.html",
        title=" and ".join(words.names(summary)),
        forecast=forecast,
        summary=summary,
        words=words,
        charts=charts,
    )


def comparison_page(comparison: Comparison) -> str:
    return render(
        "stent_comparison.html",
        title=comparison.case.name,
        comparison=comparison,
        summary=comparison.to_dict(),
        words=words,
        charts=comparison_charts,
    )
