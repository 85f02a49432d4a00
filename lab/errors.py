"""The root of the lab's exceptions."""


class LabError(Exception):
    """Something in the lab failed in a way that its message explains."""
