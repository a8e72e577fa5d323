# The Gabor bank, which Siddiqi and Pak picked by eye.
objective: macro_f1
trials: 30
fixed:
  method: gabor
search:
  gabor_kernel_size: [3, 5, 7]
  gabor_wavelength: {low: 2, high: 12, log: true}  # pixels
  gabor_orientation: {low: 0, high: 180}  # degrees
  gabor_aspect_ratio: {low: 0.3, high: 2, log: true}
  gabor_sigma: {low: 0.3, high: 3, log: true}  # pixels
  gabor_phase: {low: -90, high: 90}  # degrees
  gabor_orientations: [1, 2, 4]  # the size of the bank
