# The public API and the command line. Classes have their fields.
functions:
  apply:
    positional: [rules, model, output]
    keywords: [data, images, stats, recipe, target, runtime, input_type, output_type, allow_float,
      only, skip, settings, verify, progress]
    required: [rules, model]
    defaults: {output: None, data: None, images: None, stats: (), recipe: None, target: None, runtime: None,
      input_type: None, output_type: None, allow_float: 'True', only: (), skip: (), settings: None,
      verify: 'True', progress: None}
  calibrate:
    positional: [model, output]
    keywords: [data, images, update, rules, progress]
    required: [model, output, data]
    defaults: {images: None, update: 'False', rules: '''builtin''', progress: None}
  check:
    positional: [rules]
    keywords: []
    required: [rules]
    defaults: {}
  compare:
    positional: [original, quantized]
    keywords: [data, images, html, progress]
    required: [original, quantized, data]
    defaults: {images: None, html: None, progress: None}
  diff:
    positional: [first, second]
    keywords: []
    required: [first, second]
    defaults: {}
  expand:
    positional: [rules, operator, precision, target]
    keywords: []
    required: [rules, operator]
    defaults: {precision: None, target: None}
  explain:
    positional: [rules, model, name]
    keywords: [data, images, stats, recipe, target, runtime, input_type, output_type, only, skip,
      settings, progress]
    required: [rules, model]
    defaults: {name: None, data: None, images: None, stats: (), recipe: None, target: None, runtime: None,
      input_type: None, output_type: None, only: (), skip: (), settings: None, progress: None}
  operators:
    positional: [rules]
    keywords: []
    required: [rules]
    defaults: {}
  run_examples:
    positional: [rules, names]
    keywords: [update, snapshots, on_result]
    required: [rules]
    defaults: {names: (), update: 'False', snapshots: None}
  show:
    positional: [model]
    keywords: []
    required: [model]
    defaults: {}
  tune:
    positional: [rules, model, output]
    keywords: [data, min_sqnr, save_rules, images, recipe, target, input_type, output_type, allow_float,
      progress]
    required: [rules, model, data, min_sqnr]
    defaults: {output: None, save_rules: None, images: None, recipe: None, target: None, input_type: None,
      output_type: None, allow_float: 'True', progress: None}
  ImageOptions:
    positional: [scale, mean, std, order]
    keywords: []
    required: []
    defaults: {scale: None, mean: None, std: None, order: '''rgb'''}
classes:
  Calibration: [path, samples, tensors, warnings]
  Change: [status, graph, kind, name, before, after]
  CheckResult: [mistakes, rules, operators, examples]
  Comparison: [samples, sqnr, outputs, bytes_before, bytes_after, ms_before, ms_after, layer_samples,
    layers, worst, rule, warnings]
  Departure: [kind, name, precision, reason]
  ExampleResult: [name, status, place, problems, sqnr]
  Explanation: [recipe, target, techniques, operators, notes, warnings]
  ImageOptions: [scale, mean, std, order]
  Layer: [name, kind, precision, operators, own_sqnr, accumulated_sqnr, rescaled, unheeded, magnifies,
    limits, histogram]
  Mistake: [file, line, column, message, text]
  OperatorSupport: [kind, place, precisions, targets, gaps, limits]
  OutputScore: [name, sqnr, agreement]
  Summary: [recipe, target, path, model, bytes_before, bytes_after, operators, departures, sqnr, sqnr_by_output,
    sqnr_samples, techniques, rules, verified_on, notes, warnings]
commands:
  apply:
    arguments: [rules, model]
    required: []
    switches: [--no-float, --no-verify, --json, --quiet, -q]
    options: [--output, -o, --data, --stats, --recipe, --target, --runtime, --input-type, --output-type,
      --only, --skip, --set, --scale, --mean, --std, --channel-order]
  calibrate:
    arguments: [model]
    required: [--data, -o]
    switches: [--update, --json, --quiet, -q]
    options: [--data, --output, -o, --rules, --scale, --mean, --std, --channel-order]
  tune:
    arguments: [rules, model]
    required: [--data, --min-sqnr]
    switches: [--no-float, --json, --quiet, -q]
    options: [--data, --min-sqnr, --output, -o, --save-rules, --recipe, --target, --input-type, --output-type,
      --scale, --mean, --std, --channel-order]
  compare:
    arguments: [original, quantized]
    required: [--data]
    switches: [--json, --quiet, -q]
    options: [--data, --html, --top, --scale, --mean, --std, --channel-order]
  show:
    arguments: [model]
    required: []
    switches: []
    options: []
  diff:
    arguments: [first, second]
    required: []
    switches: [--json]
    options: []
  check:
    arguments: [rules]
    required: []
    switches: [--json, --quiet, -q]
    options: []
  test:
    arguments: [rules, names]
    required: []
    switches: [--update, --json, --quiet, -q]
    options: [--snapshots]
  ops:
    arguments: [rules]
    required: []
    switches: [--json]
    options: []
  expand:
    arguments: [rules, operator]
    required: []
    switches: [--json]
    options: [--precision, --target]
  explain:
    arguments: [rules, model, name]
    required: []
    switches: [--json, --quiet, -q]
    options: [--data, --stats, --recipe, --target, --runtime, --input-type, --output-type, --only,
      --skip, --set, --scale, --mean, --std, --channel-order]
  schema:
    arguments: []
    required: []
    switches: []
    options: []
errors: [DataError, ModelError, QRewriteError, RequestError, RuleError]
