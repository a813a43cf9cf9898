from mcta_tasks.cli import main

main()
