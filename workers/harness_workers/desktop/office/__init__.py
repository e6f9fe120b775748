"""The bench `office`: tasks in LibreOffice Calc and in FeatherPad, a Qt editor."""
