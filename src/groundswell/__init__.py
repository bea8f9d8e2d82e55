"""How public opinion is really moving: across birth cohorts, and day by day in polls.

The public names are listed in ``__init__.pyi``. They load on first use, so that
``groundswell --help`` does not wait for NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
