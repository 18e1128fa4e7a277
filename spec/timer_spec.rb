# frozen_string_literal: true

describe "H2O.every" do
  it "lets a handler that has a timer load, and runs nothing" do
    runs = 0
    H2O.every(0.001, immediately: true) { runs += 1 }
    sleep 0.01
    _(runs).must_equal 0
  end

  it "says what is wrong with its arguments" do
    _(_ { H2O.every(0) { 1 } }.must_raise(ArgumentError).message).must_match(/positive number of seconds, got 0/)
    _(_ { H2O.every(1) }.must_raise(ArgumentError).message).must_match(/needs a block/)
    _(_ { H2O.every(1, now: true) { 1 } }.must_raise(ArgumentError).message).must_match(/unknown option :now/)
  end
end
