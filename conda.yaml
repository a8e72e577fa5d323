# MLflow caches the environment by this text, so the dependencies are repeated here, and an edit
# to the entry points in pyproject.toml needs one here too.
name: ids_mlflow
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - ai-edge-litert>=2.4
      - backports.zstd>=1.0; python_version<'3.14'
      - click>=8.2
      - communityid>=1.5
      - defusedxml>=0.7
      - filelock>=3.16
      - imbalanced-learn>=0.14
      - joblib>=1.4
      - keras>=3.16
      - matplotlib>=3.10
      - mlflow>=3.19,<4
      - numpy>=2.2
      - opencv-python-headless>=4.11
      - optuna>=5.1,<6
      - pandas>=3.0
      - platformdirs>=4
      - pyarrow>=20
      - pyyaml>=6
      - requests>=2.32
      - scikit-learn>=1.7
      - scipy>=1.15
      - skops>=0.13
      - tenacity>=9
      - tensorflow>=2.22
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - urllib3>=2.2
      - xgboost>=3.1; sys_platform == 'darwin'
      - xgboost-cpu>=3.1; sys_platform != 'darwin'
      - -e .
