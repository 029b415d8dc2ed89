# What LiteRT's schema bindings leave unsaid about operator options.

# An operator's options table has its name: CONV_2D has Conv2DOptions. These are the exceptions.
tables:
  Conv3DOptions: [CONV_3D_TRANSPOSE]
  L2NormOptions: [L2_NORMALIZATION]
  MaximumMinimumOptions: [MAXIMUM, MINIMUM]
  Pool2DOptions: [AVERAGE_POOL_2D, L2_POOL_2D, MAX_POOL_2D]
  RandomOptions: [MULTINOMIAL, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM]
  ReducerOptions: [MEAN, REDUCE_ALL, REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, SUM]
  SequenceRNNOptions: [UNIDIRECTIONAL_SEQUENCE_RNN]

# The options that hold each enumeration. The bindings see only integers.
enums:
  ActivationFunctionType: [fused_activation_function]
  CombinerType: [combiner]
  CustomOptionsFormat: [composite_attributes_format]
  FullyConnectedOptionsWeightsFormat: [weights_format]
  LSHProjectionType: [type]
  LSTMKernelType: [kernel_type]
  MirrorPadMode: [mode]
  Padding: [padding]
  ReduceWindowFunction: [reduce_function]
  RngAlgorithm: [algorithm]
  StablehloComparisonDirection: [comparison_direction]
  StablehloComparisonType: [compare_type]
  StablehloPrecisionConfig: [precision_config]
  TensorType:
    - idx_out_type
    - in_data_type
    - key_dtype
    - out_data_type
    - out_type
    - output_type
    - quantized_bias_type
    - value_dtype

# The options that hold subgraph indices.
subgraphs:
  - body_subgraph_index
  - branch_subgraph_indices
  - called_computations
  - comparator_subgraph_index
  - cond_subgraph_index
  - decomposition_subgraph_index
  - else_subgraph_index
  - init_subgraph_index
  - subgraph
  - then_subgraph_index
  - update_computation_subgraph_index

# The options that hold a subgraph which runs again and again, perhaps without end.
loop_bodies: [body_subgraph_index]

# The options that hold a subgraph which runs once, and is all that the operator does.
decompositions: [decomposition_subgraph_index]

# An operator that, with no options, copies a tensor of any shape and numeric type.
copier: CAST

# The flags that put a sequence's steps before its batch.
steps_first: [time_major]

# The options that name a further step, which an operator applies to its result.
fused_steps: [fused_activation_function]
