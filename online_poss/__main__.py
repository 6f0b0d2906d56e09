"""`python -m online_poss` is the command `online-poss`."""

from online_poss.cli import main

if __name__ == "__main__":
    main()
