# An operator that rules have built or changed gets the version that its types and options need.
# The others stay as they were read. rules/versions.yaml takes the place of this, and sees to all.

version: 2

settings:
  version_needed_before:
    type: integer or none
    default: none
    scope: internal
    about: The least version of an operator as it was read, to tell whether rules have changed it.

rules:
  - rule: note_needed_version
    phase: select
    optional: true
    match: $op(*_, **_)
    set: {root.version_needed_before: root.least_version}

  - rule: raise_changed_version
    phase: finish
    match: $op(*_, **_)
    let: {needed: root.least_version or 1}
    set:
      root.version: >-
        max(root.version, needed)
        if root.rule != none or root.least_version != root.version_needed_before else root.version
