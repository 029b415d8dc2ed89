# How firmware registers an operator with TFLite Micro, and the custom operators that it has.

version: 2

properties:
  resolver_method:
    type: text or none
    default: none
    about: >-
      The method of TFLite Micro's `MicroMutableOpResolver` that registers it, unless that is the
      usual one, as `AddMaxPool2D` is for MAX_POOL_2D.

ops:
  - op: (*ys) @ CUSTOM(*xs, custom_code="ethos-u")
    quantizable: false
    reason: Vela has compiled it already
    properties: {resolver_method: '"AddEthosU"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="CIRCULAR_BUFFER")
    quantizable: false
    reason: &micro_only it is a custom operator of TFLite Micro, whose types stay as they are
    properties: {resolver_method: '"AddCircularBuffer"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="TFLM_DECODE")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddDecode"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalDelay")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddDelay"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalEnergy")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddEnergy"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFftAutoScale")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFftAutoScale"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFilterBank")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFilterBank"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFilterBankLog")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFilterBankLog"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFilterBankSpectralSubtraction")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFilterBankSpectralSubtraction"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFilterBankSquareRoot")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFilterBankSquareRoot"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalFramer")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddFramer"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalIrfft")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddIrfft"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalOverlapAdd")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddOverlapAdd"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalPCAN")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddPCAN"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalRfft")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddRfft"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalStacker")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddStacker"'}

  - op: (*ys) @ CUSTOM(*xs, custom_code="SignalWindow")
    quantizable: false
    reason: *micro_only
    properties: {resolver_method: '"AddWindow"'}
