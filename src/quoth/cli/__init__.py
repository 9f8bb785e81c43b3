"""The command line: parse, call the library, present. One file a command group."""
