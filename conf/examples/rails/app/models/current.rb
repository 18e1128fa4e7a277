# frozen_string_literal: true

# What belongs to the request that is being served.
class Current < ActiveSupport::CurrentAttributes
  attribute :visitor
end
