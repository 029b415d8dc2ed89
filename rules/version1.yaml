# Version 1 had no private functions, so its files may call or replace any of these. Each must stay
# defined, with its parameters and its meaning. The `retired.yaml` files hold those with no other use.
version: 2
version_1:
  # The roles that the manual offers. Replacing any other function gets a warning.
  offered:
    [accumulated, bias, calibrated, calibrated_above, incoming, per_axis, per_tensor, restricted,
     same_scale]
  # An entry that replaces a built-in one keeps that one's later properties, as it cannot know them.
  properties:
    [callees, commutes_with_scale, compresses, elementwise, flat_above, flat_below,
     fuses_activation, fuses_as, gives_range, input_axis, int4_obstacle, int8_obstacle, layer,
     loop_test, magnifies, moves, needs_bias, output_axis, recurrent, reduces, rows,
     scaled_intermediates, since, stored, weighted, yielders]
  functions:
    [accesses, accumulated, activated, activation_of, admit, appends_channels, as_int32, asked_type,
     behind_dequantize, bias, bias_of, block, bounded, broadcasts_above, by_type, calibrated,
     calibrated_above, can_requantize, can_rescale, can_sum, can_widen, cast, ceiling_of,
     cell_state, centred, channel_weights, channelwise, claimed_format, clamped, compared,
     compared_with, computed, declared_bias_type, dense_weights, dividend, either_direction,
     ends_linear, entering, expanded, exposed, extended, fed_back, fine, fits_float16,
     float_weights, from_release, gate, gate_bias, has_gain, has_layout, has_narrow_outputs,
     has_narrow_tensor, has_no_range, has_one_batch_axis, held, hidden, holding_levels, holds,
     holds_bias, hull, hybrid_version, ignores_scale, incoming, incoming_above, input_moments,
     is_adjustable, is_by_channel, is_byte, is_compensated, is_compressed, is_distinct, is_free,
     is_grouped, is_guarded, is_handed_out, is_hybrid, is_inner, is_integer, is_light, is_narrow,
     is_never_negative, is_only_rounded, is_per_tensor, is_resolved, is_roundable, is_traceable,
     is_trained, kept_above, kept_below, known, lacks_kernel, layer_bias, least_magnitude, leaving,
     logits, looked_up, lstm_intermediates, matrix, may_saturate, must_change, needed_by, negatable,
     no_finer_than, non_negative, obstacle_to_blocks, obstacle_to_int4_dense,
     obstacle_to_int4_table, offset, on_grid, only_moved, operand_format, over, own_gain, padded,
     passes_gain, passes_need, peephole, per_axis, per_tensor, present_format, projection_bias,
     raised, range_of, reads_row_scales, reads_scales, real, reduced_channelwise, rescaled,
     resigned, restore, restricted, result_format, rounded_once, runs_on, same_levels, same_scale,
     samples_well, scattered, shape_of_rows, sliding, spanning, spares_last_axis, spread, squashed,
     state, stored_weights, stretches, suits_activations, summed, sums_within_int32, table,
     takes_gain, takes_own_range, term, tested_for_zero, trained_format, unmasked_floor, unshared,
     unsquashed, useful_part, was_quantized, weight_format, weight_peaks, weights, weights_of,
     were_reached, wide_state, wider, widest, with_bits, with_room_for_bias, within_use, worst_sums,
     worth_halving]
