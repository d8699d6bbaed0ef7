"""The devices whose snapshots come with qiskit-ibm-runtime. Listed here, so that a spec needs no Qiskit.

Cairo is left out: its mix of one-way CX and ECR gates defeats Qiskit's transpiler.
"""

_BY_QUBITS = {
    1: "armonk",
    5: "athens belem bogota burlington essex lima london manila ourense quito rome santiago valencia vigo "
    "yorktown",
    7: "casablanca jakarta lagos nairobi oslo perth",
    15: "melbourne",
    16: "guadalupe",
    20: "almaden boeblingen johannesburg poughkeepsie singapore",
    27: "algiers auckland geneva hanoi kolkata montreal mumbai paris peekskill sydney toronto",
    28: "cambridge",
    33: "prague",
    53: "rochester",
    65: "brooklyn manhattan",
    120: "berlin miami nighthawk",
    127: "brisbane brussels cusco kawasaki kyiv kyoto osaka quebec sherbrooke strasbourg washington",
    133: "torino",
    156: "aachen boston fez kingston marrakesh pittsburgh",
}

SNAPSHOT_QUBITS = {f"fake_{name}": qubits for qubits, names in _BY_QUBITS.items() for name in names.split()}


def known_qubits(device: str) -> int | None:
    """The width of a real device such as `ibm_fez`, if there is a snapshot of it."""
    return SNAPSHOT_QUBITS.get("fake_" + device.partition("_")[2])
