from hitherto.cli import main

main()
