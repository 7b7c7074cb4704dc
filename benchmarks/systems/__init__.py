"""The measured programs, one module a library.

Each runs in its own process and environment, so it imports only its library, the standard library and `common`.
"""
