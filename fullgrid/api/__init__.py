"""The Python API, which puts the packages below it together. Users reach it through `fullgrid` itself."""
