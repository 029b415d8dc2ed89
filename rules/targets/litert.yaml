targets:
  - target: litert
    about: LiteRT on phones and desktops, with or without XNNPACK
    default: true
    verify: [xnnpack, cpu]
