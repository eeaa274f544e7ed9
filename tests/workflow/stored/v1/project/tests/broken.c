This is excluded, and is not C.
