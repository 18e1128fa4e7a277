inherit_from: ../../../.rubocop.yml

# These scripts also run on the mruby of Debian's H2O, which lacks newer syntax and methods.
AllCops:
  TargetRubyVersion: 2.3
  Include:
    - "*.rb"

Layout/HeredocIndentation:
  Enabled: false
