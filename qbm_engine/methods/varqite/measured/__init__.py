"""VarQITE on a backend that counts shots. Importing its modules imports Qiskit."""
