#!/usr/bin/env python3
"""Measures bytes written, cliffs, and jobs with records of varying length. See README.md."""

import sys

from harness.cases.main import main

if __name__ == "__main__":
    sys.exit(main())
