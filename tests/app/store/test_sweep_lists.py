from app.store import access, sweeps
from app.store import tables as t


def test_a_sweep_that_is_deleted_while_the_list_is_read_is_left_out(store):
    ada = store.user("ada")
    with store.database.write() as connection:
        connection.execute(
            t.sweeps.insert().values(owner_id=ada.id, grid="{}", created_at=0),
            [{"id": "kept"}, {"id": "deleted"}],
        )

    class Overtaken(access.PageRequest):
        def ids(self, *arguments):
            found = super().ids(*arguments)
            with store.database.write() as other:
                sweeps.remove(other, ada, "deleted")
            return found

    with store.database.read() as connection:
        assert [sweep.id for sweep in sweeps.page(connection, ada, Overtaken(10)).data] == ["kept"]
