"""`python -m convpgds`, which is also what `torchrun -m convpgds` starts."""

import sys

from convpgds.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
