format: jb-book
root: nbs/guide/index
parts:
  - caption: Start here
    chapters:
      - file: nbs/guide/first_study
      - file: nbs/guide/choosing
      - file: nbs/studies/placebo_study
      - file: nbs/guide/limits
      - file: nbs/guide/notation
  - caption: Methods
    chapters:
      - file: nbs/estimators/classic
        sections:
          - file: nbs/numerics/simplex_least_squares
          - file: nbs/numerics/ridge_augmentation
          - file: nbs/estimators/classic_predictors
          - file: nbs/numerics/nested_weights
      - file: nbs/estimators/sdid
        sections:
          - file: nbs/inference/standard_errors
          - file: nbs/estimators/sdid_cases
          - file: nbs/numerics/frank_wolfe
      - file: nbs/estimators/mvbbsc
        sections:
          - file: nbs/numerics/simplex_sampler
          - file: nbs/numerics/simplex_chain
          - file: nbs/numerics/simplex_posterior
          - file: nbs/estimators/mvbbsc_variants
      - file: nbs/estimators/synthetic_control
        sections:
          - file: nbs/numerics/unit_scales
          - file: nbs/numerics/error_model
          - file: nbs/numerics/pooled_moves
          - file: nbs/numerics/pooled_sampler
          - file: nbs/numerics/pooled_paths
          - file: nbs/numerics/seasons
          - file: nbs/estimators/synthetic_control_parts
          - file: nbs/estimators/synthetic_control_oracle
      - file: nbs/estimators/sbc
        sections:
          - file: nbs/numerics/hamilton
          - file: nbs/estimators/sbc_cases
          - file: nbs/studies/sbc_simulation
      - file: nbs/estimators/cmbsts
        sections:
          - file: nbs/numerics/state_space
          - file: nbs/numerics/spectrum
          - file: nbs/numerics/structural_regression
          - file: nbs/numerics/structural_moves
          - file: nbs/numerics/structural_shears
          - file: nbs/numerics/structural_jumps
          - file: nbs/numerics/structural_sampler
          - file: nbs/estimators/structural_fit
          - file: nbs/studies/screening
          - file: nbs/cases/cmbsts_departures
  - caption: Case studies
    chapters:
      - file: nbs/cases/geo_experiment
      - file: nbs/cases/multi_cell
      - file: nbs/cases/supermarket
  - caption: Intervals and checks
    chapters:
      - file: nbs/inference/calibration
        sections:
          - file: nbs/inference/laws
          - file: nbs/inference/placebos
          - file: nbs/inference/spread
          - file: nbs/inference/placebo_law
      - file: nbs/studies/checks
        sections:
          - file: nbs/studies/placebo_checks
          - file: nbs/studies/donor_checks
      - file: nbs/studies/compare
      - file: nbs/studies/conformal
  - caption: Designing an experiment
    chapters:
      - file: nbs/studies/power
        sections:
          - file: nbs/studies/power_curve
          - file: nbs/studies/batched_placebos
          - file: nbs/numerics/active_set
      - file: nbs/studies/markets
        sections:
          - file: nbs/studies/market_rules
          - file: nbs/studies/market_search
          - file: nbs/studies/ranking
      - file: nbs/studies/spend
  - caption: Data in, results out
    chapters:
      - file: nbs/data/read_table
        sections:
          - file: nbs/data/layout
          - file: nbs/data/columns
          - file: nbs/data/bare_numbers
      - file: nbs/data/panel
        sections:
          - file: nbs/data/periods
          - file: nbs/data/validation
          - file: nbs/data/treatment
      - file: nbs/data/datasets
        sections:
          - file: nbs/data/downloads
          - file: nbs/data/simulate
          - file: nbs/data/geo_history
      - file: nbs/inference/result
        sections:
          - file: nbs/inference/effects
          - file: nbs/inference/wording
          - file: nbs/reporting/display
      - file: nbs/reporting/figures
        sections:
          - file: nbs/reporting/style
          - file: nbs/reporting/time_figures
          - file: nbs/reporting/weight_figures
          - file: nbs/reporting/cycle_figure
          - file: nbs/reporting/structural_figures
          - file: nbs/reporting/check_figures
          - file: nbs/reporting/conformal_figure
          - file: nbs/reporting/design_figures
      - file: nbs/reporting/report
        sections:
          - file: nbs/reporting/page
      - file: nbs/reporting/cli
        sections:
          - file: nbs/reporting/commands
  - caption: Extending the library
    chapters:
      - file: nbs/inference/estimator
        sections:
          - file: nbs/inference/estimate
          - file: nbs/numerics/chains
          - file: nbs/numerics/nuts
          - file: nbs/inference/convergence
          - file: nbs/reporting/replication
      - file: nbs/inference/parallel
        sections:
          - file: nbs/inference/progress
  - caption: Reference
    chapters:
      - file: nbs/reference/replications
      - file: nbs/reference/benchmarks
      - file: nbs/reference/api
        sections:
          - file: nbs/reference/package
      - file: nbs/reference/bibliography
