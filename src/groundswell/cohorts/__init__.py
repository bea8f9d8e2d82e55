"""Opinion across birth cohorts and years, from repeated surveys."""
