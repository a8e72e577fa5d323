# The method itself. A trial picks only the settings that its method has.
objective: macro_f1
trials: 40
search:
  method: [gabor, deepinsight, pad, square, gray, rgb, fft, stft, igtd]
  layout: [kernel-pca, pca, tsne]
  gabor_sigma: {low: 0.3, high: 2, log: true}
  gabor_orientations: [1, 2, 4]
  stft_window: [4, 8, 16]
  stft_hop: [1, 2, 4]
  learning_rate: {low: 0.001, high: 0.02, log: true}
