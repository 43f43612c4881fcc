"""The warpfit command, its libraries and its headers, as pip installs them."""
