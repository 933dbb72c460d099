name: napari-nonlocal
display_name: Non-local
categories: [Image Processing]
contributions:
  commands:
    - {id: napari-nonlocal.denoise, title: Denoise, python_name: "napari_nonlocal.widgets.denoise:DenoisePanel"}
    - {id: napari-nonlocal.inpaint, title: Inpaint, python_name: "napari_nonlocal.widgets.inpaint:InpaintPanel"}
    - {id: napari-nonlocal.make_mask, title: Make mask, python_name: "napari_nonlocal.widgets.make_mask:MakeMaskPanel"}
    - {id: napari-nonlocal.surface, title: Reconstruct surface, python_name: "napari_nonlocal.widgets.surface:SurfacePanel"}
    - {id: napari-nonlocal.denoise_points, title: Denoise points, python_name: "napari_nonlocal.widgets.surface:DenoisePointsPanel"}
    - {id: napari-nonlocal.noise_report, title: Noise report, python_name: "napari_nonlocal.widgets.noise_report:NoiseReportPanel"}
    - {id: napari-nonlocal.compare, title: Compare methods, python_name: "napari_nonlocal.widgets.compare:ComparePanel"}
    - {id: napari-nonlocal.inspector, title: Weights inspector, python_name: "napari_nonlocal.widgets.inspector:InspectorPanel"}
    - {id: napari-nonlocal.learn_prior, title: Learn prior, python_name: "napari_nonlocal.widgets.learn_prior:LearnPriorPanel"}

    # A method needs a command, named as in its registry, and a line under `widgets`.
    - {id: napari-nonlocal.denoise.gaussian, title: Denoise with Gaussian blur, python_name: "napari_nonlocal.widgets.denoise:gaussian"}
    - {id: napari-nonlocal.denoise.bilateral, title: Denoise with Bilateral filter, python_name: "napari_nonlocal.widgets.denoise:bilateral"}
    - {id: napari-nonlocal.denoise.nl_means, title: Denoise with NL-means, python_name: "napari_nonlocal.widgets.denoise:nl_means"}
    - {id: napari-nonlocal.denoise.pac_bayes, title: Denoise with PAC-Bayes, python_name: "napari_nonlocal.widgets.pac_bayes:PACBayesPanel"}
    - {id: napari-nonlocal.denoise.nl_bayes, title: Denoise with NL-Bayes, python_name: "napari_nonlocal.widgets.denoise:nl_bayes"}
    - {id: napari-nonlocal.denoise.tree_bayes, title: Denoise with Covariance tree NL-Bayes, python_name: "napari_nonlocal.widgets.denoise:tree_bayes"}
    - {id: napari-nonlocal.denoise.tree_prior, title: Denoise with a learned prior, python_name: "napari_nonlocal.widgets.denoise:tree_prior"}
    - {id: napari-nonlocal.denoise.ple, title: Denoise with Piecewise linear estimator, python_name: "napari_nonlocal.widgets.denoise:ple"}
    - {id: napari-nonlocal.denoise.epll, title: Denoise with EPLL, python_name: "napari_nonlocal.widgets.denoise:epll"}
    - {id: napari-nonlocal.inpaint.exemplar, title: Inpaint with Exemplar, python_name: "napari_nonlocal.widgets.inpaint:exemplar"}
    - {id: napari-nonlocal.inpaint.variational, title: Inpaint with Variational, python_name: "napari_nonlocal.widgets.inpaint:variational"}
    - {id: napari-nonlocal.inpaint.nl_bayes, title: Inpaint with NL-Bayes, python_name: "napari_nonlocal.widgets.inpaint:nl_bayes"}
    - {id: napari-nonlocal.inpaint.tree_prior, title: Inpaint with a learned prior, python_name: "napari_nonlocal.widgets.inpaint:tree_prior"}
    - {id: napari-nonlocal.inpaint.ple, title: Inpaint with Piecewise linear estimator, python_name: "napari_nonlocal.widgets.inpaint:ple"}
    - {id: napari-nonlocal.inpaint.epll, title: Inpaint with EPLL, python_name: "napari_nonlocal.widgets.inpaint:epll"}
    - {id: napari-nonlocal.surface.spss, title: Surface with SPSS, python_name: "napari_nonlocal.widgets.surface:spss"}
    - {id: napari-nonlocal.surface.hpss, title: Surface with HPSS, python_name: "napari_nonlocal.widgets.surface:hpss"}
    - {id: napari-nonlocal.surface.apss, title: Surface with APSS, python_name: "napari_nonlocal.widgets.surface:apss"}
    - {id: napari-nonlocal.surface.rimls, title: Surface with RIMLS, python_name: "napari_nonlocal.widgets.surface:rimls"}
    - {id: napari-nonlocal.surface.nlpss, title: Surface with NLPSS, python_name: "napari_nonlocal.widgets.surface:nlpss"}
    - {id: napari-nonlocal.surface.tree, title: Surface with the covariance tree, python_name: "napari_nonlocal.widgets.surface:tree"}

    - {id: napari-nonlocal.read_points, title: Read a point cloud, python_name: "napari_nonlocal.widgets.geometry_files:get_reader"}
    - {id: napari-nonlocal.write_surface, title: Write a surface, python_name: "napari_nonlocal.widgets.geometry_files:write_layer"}

    - {id: napari-nonlocal.read_zarr, title: Read OME-Zarr, python_name: "napari_nonlocal.widgets.image_files:zarr_reader"}
    - {id: napari-nonlocal.open_large_tiff, title: Open a large TIFF, python_name: "napari_nonlocal.widgets.image_files:open_large_tiff"}

    - {id: napari-nonlocal.sample.nuclei, title: Nuclei, python_name: "napari_nonlocal.widgets.samples:nuclei"}
    - {id: napari-nonlocal.sample.filaments, title: Filaments, python_name: "napari_nonlocal.widgets.samples:filaments"}
    - {id: napari-nonlocal.sample.spots, title: Spots, python_name: "napari_nonlocal.widgets.samples:spots"}
    - {id: napari-nonlocal.sample.nuclei_3d, title: Nuclei in 3D, python_name: "napari_nonlocal.widgets.samples:nuclei_3d"}
    - {id: napari-nonlocal.sample.movie, title: Two-channel movie, python_name: "napari_nonlocal.widgets.samples:movie"}
    - {id: napari-nonlocal.sample.hole, title: Hole and scratch, python_name: "napari_nonlocal.widgets.samples:hole"}
    - {id: napari-nonlocal.sample.sparse_scan, title: Sparse scan, python_name: "napari_nonlocal.widgets.samples:sparse_scan"}
    - {id: napari-nonlocal.sample.cloud, title: Embossed ball, python_name: "napari_nonlocal.widgets.geometry_files:sample"}

  # The Plugins menu keeps this order: the tasks, the tools, then single methods task by task.
  widgets:
    - {command: napari-nonlocal.denoise, display_name: Denoise}
    - {command: napari-nonlocal.inpaint, display_name: Inpaint}
    - {command: napari-nonlocal.surface, display_name: Reconstruct surface}
    - {command: napari-nonlocal.denoise_points, display_name: Denoise points}

    - {command: napari-nonlocal.make_mask, display_name: Make mask}
    - {command: napari-nonlocal.noise_report, display_name: Noise report}
    - {command: napari-nonlocal.compare, display_name: Compare methods}
    - {command: napari-nonlocal.inspector, display_name: Weights inspector}
    - {command: napari-nonlocal.learn_prior, display_name: Learn prior}

    - {command: napari-nonlocal.denoise.gaussian, display_name: Denoise with Gaussian blur}
    - {command: napari-nonlocal.denoise.bilateral, display_name: Denoise with Bilateral filter}
    - {command: napari-nonlocal.denoise.nl_means, display_name: Denoise with NL-means}
    - {command: napari-nonlocal.denoise.pac_bayes, display_name: Denoise with PAC-Bayes}
    - {command: napari-nonlocal.denoise.nl_bayes, display_name: Denoise with NL-Bayes}
    - {command: napari-nonlocal.denoise.tree_bayes, display_name: Denoise with Covariance tree NL-Bayes}
    - {command: napari-nonlocal.denoise.tree_prior, display_name: Denoise with a learned prior}
    - {command: napari-nonlocal.denoise.ple, display_name: Denoise with Piecewise linear estimator}
    - {command: napari-nonlocal.denoise.epll, display_name: Denoise with EPLL}
    - {command: napari-nonlocal.inpaint.exemplar, display_name: Inpaint with Exemplar}
    - {command: napari-nonlocal.inpaint.variational, display_name: Inpaint with Variational}
    - {command: napari-nonlocal.inpaint.nl_bayes, display_name: Inpaint with NL-Bayes}
    - {command: napari-nonlocal.inpaint.tree_prior, display_name: Inpaint with a learned prior}
    - {command: napari-nonlocal.inpaint.ple, display_name: Inpaint with Piecewise linear estimator}
    - {command: napari-nonlocal.inpaint.epll, display_name: Inpaint with EPLL}
    - {command: napari-nonlocal.surface.spss, display_name: Surface with SPSS}
    - {command: napari-nonlocal.surface.hpss, display_name: Surface with HPSS}
    - {command: napari-nonlocal.surface.apss, display_name: Surface with APSS}
    - {command: napari-nonlocal.surface.rimls, display_name: Surface with RIMLS}
    - {command: napari-nonlocal.surface.nlpss, display_name: Surface with NLPSS}
    - {command: napari-nonlocal.surface.tree, display_name: Surface with the covariance tree}

  menus:
    napari/file/io_utilities:
      - command: napari-nonlocal.open_large_tiff
    napari/layers/filter:
      - command: napari-nonlocal.denoise
      - command: napari-nonlocal.inpaint
      - command: napari-nonlocal.denoise_points
    napari/layers/measure:
      - command: napari-nonlocal.noise_report

  readers:
    - {command: napari-nonlocal.read_zarr, filename_patterns: ["*.zarr"], accepts_directories: true}
    - command: napari-nonlocal.read_points
      filename_patterns: ["*.ply", "*.xyz", "*.csv", "*.tsv"]

  writers:
    - command: napari-nonlocal.write_surface
      display_name: Surface mesh
      layer_types: [surface]
      filename_extensions: [.ply, .obj, .stl]

  sample_data:
    - {key: nuclei, display_name: Nuclei, command: napari-nonlocal.sample.nuclei}
    - {key: filaments, display_name: Filaments, command: napari-nonlocal.sample.filaments}
    - {key: spots, display_name: Spots, command: napari-nonlocal.sample.spots}
    - {key: nuclei_3d, display_name: Nuclei in 3D, command: napari-nonlocal.sample.nuclei_3d}
    - {key: movie, display_name: Two-channel movie, command: napari-nonlocal.sample.movie}
    - {key: hole, display_name: Hole and scratch, command: napari-nonlocal.sample.hole}
    - {key: sparse_scan, display_name: Sparse scan, command: napari-nonlocal.sample.sparse_scan}
    - {key: cloud, display_name: Embossed ball (points), command: napari-nonlocal.sample.cloud}
