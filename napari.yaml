name: napari-nonlocal
display_name: Non-local
categories: [Image Processing]
contributions:
  commands:
    - {id: napari-nonlocal.denoise, title: Denoise, python_name: "napari_nonlocal.widgets.denoise:DenoisePanel"}
    - {id: napari-nonlocal.noise_report, title: Noise report, python_name: "napari_nonlocal.widgets.noise_report:NoiseReportPanel"}
    - {id: napari-nonlocal.compare, title: Compare methods, python_name: "napari_nonlocal.widgets.compare:ComparePanel"}
    - {id: napari-nonlocal.learn_prior, title: Learn prior, python_name: "napari_nonlocal.widgets.learn_prior:LearnPriorPanel"}

    # A method needs a command, named as in its registry, and a line under `widgets`.
    - {id: napari-nonlocal.denoise.nl_means, title: Denoise with NL-means, python_name: "napari_nonlocal.widgets.denoise:nl_means"}
    - {id: napari-nonlocal.denoise.nl_bayes, title: Denoise with NL-Bayes, python_name: "napari_nonlocal.widgets.denoise:nl_bayes"}
    - {id: napari-nonlocal.denoise.tree_bayes, title: Denoise with Covariance tree NL-Bayes, python_name: "napari_nonlocal.widgets.denoise:tree_bayes"}
    - {id: napari-nonlocal.denoise.tree_prior, title: Denoise with a learned prior, python_name: "napari_nonlocal.widgets.denoise:tree_prior"}
    - {id: napari-nonlocal.denoise.ple, title: Denoise with Piecewise linear estimator, python_name: "napari_nonlocal.widgets.denoise:ple"}
    - {id: napari-nonlocal.denoise.epll, title: Denoise with EPLL, python_name: "napari_nonlocal.widgets.denoise:epll"}

    - {id: napari-nonlocal.sample.nuclei, title: Nuclei, python_name: "napari_nonlocal.widgets.samples:nuclei"}
    - {id: napari-nonlocal.sample.filaments, title: Filaments, python_name: "napari_nonlocal.widgets.samples:filaments"}
    - {id: napari-nonlocal.sample.spots, title: Spots, python_name: "napari_nonlocal.widgets.samples:spots"}
    - {id: napari-nonlocal.sample.nuclei_3d, title: Nuclei in 3D, python_name: "napari_nonlocal.widgets.samples:nuclei_3d"}
    - {id: napari-nonlocal.sample.movie, title: Two-channel movie, python_name: "napari_nonlocal.widgets.samples:movie"}

  # The Plugins menu keeps this order: the tasks, the tools, then single methods task by task.
  widgets:
    - {command: napari-nonlocal.denoise, display_name: Denoise}

    - {command: napari-nonlocal.noise_report, display_name: Noise report}
    - {command: napari-nonlocal.compare, display_name: Compare methods}
    - {command: napari-nonlocal.learn_prior, display_name: Learn prior}

    - {command: napari-nonlocal.denoise.nl_means, display_name: Denoise with NL-means}
    - {command: napari-nonlocal.denoise.nl_bayes, display_name: Denoise with NL-Bayes}
    - {command: napari-nonlocal.denoise.tree_bayes, display_name: Denoise with Covariance tree NL-Bayes}
    - {command: napari-nonlocal.denoise.tree_prior, display_name: Denoise with a learned prior}
    - {command: napari-nonlocal.denoise.ple, display_name: Denoise with Piecewise linear estimator}
    - {command: napari-nonlocal.denoise.epll, display_name: Denoise with EPLL}

  menus:
    napari/layers/filter:
      - command: napari-nonlocal.denoise
    napari/layers/measure:
      - command: napari-nonlocal.noise_report

  sample_data:
    - {key: nuclei, display_name: Nuclei, command: napari-nonlocal.sample.nuclei}
    - {key: filaments, display_name: Filaments, command: napari-nonlocal.sample.filaments}
    - {key: spots, display_name: Spots, command: napari-nonlocal.sample.spots}
    - {key: nuclei_3d, display_name: Nuclei in 3D, command: napari-nonlocal.sample.nuclei_3d}
    - {key: movie, display_name: Two-channel movie, command: napari-nonlocal.sample.movie}
