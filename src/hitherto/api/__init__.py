"""The public classes. They check their arguments and compose the layers below."""
