"""The files that each kind of run may write, as patterns, so that a clash is seen before any work.

`staged_folder` checks the actual files again, so a name that is missing here loses nothing.
"""


def _files(tables: str, figures: str) -> list[str]:
    named = [f"{name}.csv" for name in tables.split()] + [f"{name}.png" for name in figures.split()]
    return [*named, "report.html"]


COHORT_FILES = [
    *_files(
        "surface summary trajectories population_trend decomposition cohort_effects period_effects "
        "age_effects shifts cut_points cells differences "
        "agreement mean_score generations age_groups forecast backtest backtest_summary "
        "everyone composition held_mix everyone_generations everyone_age_groups everyone_forecast "
        "everyone_backtest everyone_backtest_summary",
        "trajectories trajectories_by_age population_trend heatmap replacement effects categories "
        "categories_by_cohort coverage predictive_check residuals scales shrinkage difference "
        "difference_by_age difference_by_cohort ranking agreement "
        "generations age_groups forecast backtest everyone composition",
    ),
    "fit.nc",
]
POLL_FILES = [
    *_files(
        "trend house_effects scales residuals herding effects polled house_drift jumps history "
        "latest leaders seats seat_distribution coalitions seat_trend "
        "seat_history seats_by_region tipping_point",
        "trend house_effects house_drift residuals history "
        "regions seats seat_distribution seat_chances coalitions tipping_point "
        "chance_of_majority chance_of_largest chance_of_threshold",
    ),
    "fit.nc",
]
BACKTEST_FILES = _files(
    "elections next_polls summary coverage leads blocs seats seat_summary",
    "coverage errors calibration horizons seat_errors",
)
INDEX_FILES = ["batch.csv", "index.html", "small_multiples.png"]
FILES_BY_COMMAND = {"cohorts": COHORT_FILES, "polls": POLL_FILES, "backtest": BACKTEST_FILES}
