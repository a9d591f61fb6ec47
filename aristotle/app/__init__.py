"""The command line, the language server, the HTTP service and its page."""
