"""`python -m convpgds`, which is also what `torchrun -m convpgds` starts."""

import sys

from convpgds.io.subprocesses import without_working_folder

if __name__ == "__main__":
    with without_working_folder():
        from convpgds.cli.main import main

    sys.exit(main())
