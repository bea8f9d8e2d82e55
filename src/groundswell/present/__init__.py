"""Figures, findings and reports. They read fits, which reach them only through ``.plot``."""
