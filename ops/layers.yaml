# Operators that multiply by weights.

functions:
  sliding(w): >-
    window([w.shape[1], w.shape[2]], [root.stride_h, root.stride_w],
           [root.dilation_h_factor, root.dilation_w_factor], root.padding == SAME)
  # Kernels assume an int64 bias beside int16 activations unless they are told.
  declared_bias_type(f): INT32 if precision == a16w8 and f != none and f.dtype == int32 else none

ops:
  - op: y @ CONV_2D(x, w, b?)
    precisions: [a8w8, a16w8, afw8]
    ports: {x: incoming, w: "per_axis(0, x)", b: "bias(x, w)", y: "accumulated(x, w)"}
    options: {quantized_bias_type: declared_bias_type(f_b)}
    version: >-
      8 if root.quantized_bias_type == INT32 else 6 if x.shape[-1] != w.shape[-1]
      else 4 if x.dtype == int16 else 3 if x.dtype == int8
      else 1 if w.format == none else 2 if w.format.axis == none else 5
    releases: [1.5.0, 1.14.0, 1.14.0, 2.3.0, 2.4.0, 2.9.0, 2.11.0, 2.15.0]
    properties:
      layer: true
      output_axis: 0
      input_axis: 3 if x.shape[-1] == w.shape[-1] else none
      rows: sliding(w) if x.shape[-1] == w.shape[-1] else none
      needs_bias: true
      fuses_activation: true

  - op: y @ DEPTHWISE_CONV_2D(x, w, b?)
    ports: {x: incoming, w: "per_axis(3, x)", b: "bias(x, w)", y: "accumulated(x, w)"}
    version: 5 if x.dtype == int16 else 3 if x.dtype == int8 else none
    releases: [1.5.0, 1.12.0, 1.14.0, 2.2.0, 2.3.0, 2.3.0, 2.11.0]
    properties:
      layer: true
      output_axis: 3
      input_axis: 3 if x.shape[-1] == w.shape[-1] else none
      rows: sliding(w) if x.shape[-1] == w.shape[-1] else none
      needs_bias: true
      fuses_activation: true

  - op: y @ FULLY_CONNECTED(x, w, b?)
    precisions: [a8w8, a16w8, afw8]
    ports: {x: incoming, w: "per_axis(0, x)", b: "bias(x, w)", y: "accumulated(x, w)"}
    options:
      quantized_bias_type: declared_bias_type(f_b)
      asymmetric_quantize_inputs: f_x == none
    version: >-
      11 if root.quantized_bias_type == INT32 else 7 if x.dtype == int16
      else 12 if x.dtype == float32 and w.format != none
      else 6 if len(root.inputs) == 2 else 5 if root.keep_num_dims
      else 4 if x.dtype == int8 else 1
    releases: [1.5.0, 1.10.0, 1.14.0, 1.14.0, 2.0.0, 2.1.0, 2.3.0, 2.3.0, 2.3.0, 2.11.0, 2.15.0,
               2.17.0, 2.18.0, 2.21.0]
    properties:
      layer: true
      output_axis: 0
      input_axis: 1 if x.rank > 0 and x.shape[-1] == w.shape[-1] else none
      rows: w.shape[-1]
      needs_bias: precision == a16w8
      fuses_activation: true

  - op: y @ TRANSPOSE_CONV(shape, w, x, b?)
    ports: {x: incoming, w: "per_axis(0, x)", b: "bias(x, w)", y: "accumulated(x, w)"}
    options: {quantized_bias_type: declared_bias_type(f_b)}
    version: >-
      5 if root.quantized_bias_type == INT32 else 4 if root.fused_activation_function != NONE
      else 3 if b != none else 2 if w.format != none else 1
    releases: [1.9.0, 2.2.0, 2.3.0, 2.13.0, 2.15.0]
    properties: {layer: true, output_axis: 0, input_axis: 3, needs_bias: precision == a16w8}
