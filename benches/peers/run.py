#!/usr/bin/env python3
"""Compares extsort with other sorters and with copying. See README.md."""

import sys

from harness.main import main

if __name__ == "__main__":
    sys.exit(main())
