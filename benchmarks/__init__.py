from argparse import ArgumentParser, RawDescriptionHelpFormatter


def script_parser(docstring: str) -> ArgumentParser:
    """With the script's docstring, as it is laid out, for `--help`."""
    return ArgumentParser(description=docstring, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False)
