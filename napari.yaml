name: napari-nonlocal
display_name: Non-local restoration
categories: [Image Processing]
contributions:
  commands:
    - {id: napari-nonlocal.sample.nuclei, title: Nuclei, python_name: "napari_nonlocal.widgets.samples:nuclei"}
    - {id: napari-nonlocal.sample.filaments, title: Filaments, python_name: "napari_nonlocal.widgets.samples:filaments"}
    - {id: napari-nonlocal.sample.spots, title: Spots, python_name: "napari_nonlocal.widgets.samples:spots"}
    - {id: napari-nonlocal.sample.nuclei_3d, title: Nuclei in 3D, python_name: "napari_nonlocal.widgets.samples:nuclei_3d"}
    - {id: napari-nonlocal.sample.movie, title: Two-channel movie, python_name: "napari_nonlocal.widgets.samples:movie"}

  sample_data:
    - {key: nuclei, display_name: Nuclei, command: napari-nonlocal.sample.nuclei}
    - {key: filaments, display_name: Filaments, command: napari-nonlocal.sample.filaments}
    - {key: spots, display_name: Spots, command: napari-nonlocal.sample.spots}
    - {key: nuclei_3d, display_name: Nuclei in 3D, command: napari-nonlocal.sample.nuclei_3d}
    - {key: movie, display_name: Two-channel movie, command: napari-nonlocal.sample.movie}
