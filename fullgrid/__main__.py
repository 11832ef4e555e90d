from fullgrid.cli import main

main()
