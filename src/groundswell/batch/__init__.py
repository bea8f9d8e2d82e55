"""Many items and groups of one survey, fitted in parallel and cached on disk.

A rerun with nothing to do must not wait for pandas, so `api`, `plan`, `receipts`, `result` and
`source` import the numerical stack only where they use it.
"""
