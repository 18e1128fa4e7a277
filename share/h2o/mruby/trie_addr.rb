# frozen_string_literal: true

# A set of IPv4 and IPv6 ranges. A look-up stays quick however many there are.
#
#   mruby.handler: |
#     require "trie_addr.rb"
#     office = TrieAddr.new.add(["192.0.2.0/24", "2001:db8::/32"])
#     acl do
#       deny { !office.match?(addr) }
#     end
class TrieAddr
  def initialize
    @ranges = H2O::AddressSet.new
  end

  # Takes "ADDRESS", "ADDRESS/BITS" or an Array of them.
  def add(ranges)
    [ranges].flatten.each { |range| @ranges.add(range) }
    self
  end

  # False for anything that is not an address.
  def match?(address) = @ranges.include?(address)
end
