"""From the files that exam systems export to `NeatData`."""
