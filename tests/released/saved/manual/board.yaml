# board.yaml
extends: builtin
targets:
  - target: board
    about: A DSP with kernels for small convolutional networks
    verify: [cpu]
    settings: {per_channel: false}
    supports:
      a8w8: [CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, MAX_POOL_2D, MEAN, RESHAPE]
    check:
      CONV_2D:
        - {that: "w.shape[1] <= 5", skip: the DSP takes filters of up to five rows}
