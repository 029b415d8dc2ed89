version: 2

targets:
  - target: litert
    about: LiteRT on phones and desktops, with or without XNNPACK
    verify: [xnnpack, cpu]
    settings: {has_xnnpack: true}
