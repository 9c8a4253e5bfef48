"""The data of an equating: score tables, and what is known of the items."""

from equate_lib.data.items import FormItems
from equate_lib.data.neat import NeatData
from equate_lib.data.parameters import ItemParameters
from equate_lib.data.scores import RowAccount

__all__ = ["FormItems", "ItemParameters", "NeatData", "RowAccount"]
