from ids_mlflow.cli import main

main()
