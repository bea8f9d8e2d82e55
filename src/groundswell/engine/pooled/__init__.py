"""Models in which many groups share their terms, and depart from them by learnt amounts."""
