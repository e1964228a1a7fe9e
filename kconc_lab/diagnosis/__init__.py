"""From a finding to the weakest barriers that cure it, checked in the guest and under LKMM."""
