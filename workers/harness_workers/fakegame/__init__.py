"""A made-up river race, drawn with numpy. It is small so that it can be read and copied."""
